"""What a benchmark seals, in words for its author and for its statement."""

from verifiers.results.check import Controls


def describe(controls: Controls) -> str:
    if not controls.sealed:
        return (
            f"Nothing is sealed. {controls.unsealed_because} So a server shows figures to three significant digits, "
            "and confirms no pass and no gain."
        )
    total = controls.sealed_units + controls.open_units
    what = f"{controls.sealed_units:,} of the key's {total:,} units are" if total else "A part of the key is"
    return f"{what} sealed. Every figure is of the others, and a pass or a gain must also hold on the sealed part."
