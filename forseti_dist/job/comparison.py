"""What a job for `forseti compare` alone may say."""

from pydantic import Field

from forseti_dist.data.recipe import Names
from forseti_dist.data.splits import Design, Split
from forseti_dist.job.questions import Questions


class Comparison(Questions):
    """Questions about results that were made elsewhere."""

    design: Design = Field(description="how the repetitions came about, which picks the test")
    sensitive: Names = Field(("sex", "gender", "race", "age"), description="the attributes in names such as sp_sex")
    split: Split = Field(Split(), description="for resplits, the share of the rows that tested")
