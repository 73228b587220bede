"""What a job for `forseti compare` alone may say."""

from pydantic import Field

from forseti_dist.base.spec import Spec
from forseti_dist.data.recipe import Names
from forseti_dist.data.splits import Design, Split
from forseti_dist.job.questions import Questions
from forseti_dist.metrics.definitions import Direction


class Declared(Spec):
    better: Direction = Field(description="which way is better")


class Comparison(Questions):
    """Questions about results that were made elsewhere."""

    design: Design = Field(description="how the repetitions came about, which picks the test")
    sensitive: Names = Field(("sex", "gender", "race", "age"), description="the attributes in names such as sp_sex")
    metrics: dict[str, Declared] = Field({}, description="by column: which way is better")
    split: Split = Field(Split(), description="for resplits, the share of the rows that tested")
