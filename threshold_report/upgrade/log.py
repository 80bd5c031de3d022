"""The messages of an upgrade."""

from dataclasses import dataclass, field


@dataclass
class Log:
    carried: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # about edits that were carried, but behave differently
    omitted: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # the description of a cell -> its error

    def format_lines(self) -> list[str]:
        lines = [
            *(f"Carried over: {item}" for item in self.carried if item not in self.failures),
            *(f"Note: {note}" for note in self.notes),
            *(f"NOT carried over: {item}" for item in self.omitted),
            *(f"FAILS: {item}: {error}" for item, error in self.failures.items()),
        ]
        return list(dict.fromkeys(lines))
