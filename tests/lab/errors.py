"""What can go wrong in the lab."""


class LabError(Exception):
    """The lab, or something that ran in it, failed."""


class MissingPrerequisite(LabError):
    """This machine lacks something that the lab needs."""


class Timeout(LabError):
    """A condition did not come true in time."""
