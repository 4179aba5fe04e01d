"""Why a tree cannot be run."""


class Refused(Exception):
    """The tree's own fault. The text is a sentence for its author, and `code` a word for programs."""

    code = "refused"


class BadConfig(Refused):
    code = "bad_asks"


class BadRequirements(Refused):
    code = "bad_requirements"


class BadImage(Refused):
    code = "bad_image"


class InstallerFailed(Exception):
    """The machine's fault, or the index's. The text may hold the index's password, so it is for their owner alone."""


class ImageUnavailable(InstallerFailed):
    """The machine cannot fetch or unpack images."""


class RegistryDown(ImageUnavailable):
    pass


class GpusUnavailable(InstallerFailed):
    """The machine has too few GPUs, or their driver does not work."""
