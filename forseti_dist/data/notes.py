"""What was done to a table on its way in, as records that say what they are about."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

# The source; how its cells were read; rows that were left out; any other step; and what is used in the end.
Topic = Literal["source", "reading", "dropped_rows", "preparation", "summary"]
_TOPICS_OF_0_2_0: dict[Topic, str] = {
    "source": "Read ",
    "dropped_rows": r"Left out [\d,]+ rows? ",
    "preparation": "(Left out|Favourable:|Grouped|The predictions) ",
    "summary": "Using ",
}


class DataNote(NamedTuple):
    topic: Topic
    text: str


class Notes(list[DataNote]):
    def add(self, topic: Topic, text: str) -> None:
        """Once, and between the source and the summary."""
        if (note := DataNote(topic, text)) not in self:
            self.append(note)
            self.sort(key=lambda each: (each.topic == "summary") - (each.topic == "source"))

    def __str__(self) -> str:
        return " ".join(texts_of(self))


def texts_of(notes: Iterable[DataNote], *topics: Topic) -> list[str]:
    """Of these topics, or of all."""
    return [note.text for note in notes if not topics or note.topic in topics]


def from_sentences(texts: Iterable[str]) -> list[DataNote]:
    """Version 0.2.0 stored only these."""

    def topic_of(text: str) -> Topic:
        return next((topic for topic, start in _TOPICS_OF_0_2_0.items() if re.match(start, text)), "reading")

    return [DataNote(topic_of(text), text) for text in texts]
