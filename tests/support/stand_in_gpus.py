"""A stand-in for NVIDIA's driver. Its nodes are links to /dev/zero and /dev/null, and nothing in it computes."""

import os

from shoal.runner import nvidia

NAME, DRIVER = "Stand-in GPU", "0.0-stand-in"
# By index. As on many machines, the minor numbers are in another order.
MINORS = (2, 0, 1)
_GPU = """<gpu><product_name>{name}</product_name><uuid>GPU-{index}0-stand-in</uuid><minor_number>{minor}</minor_number>
<mig_mode><current_mig>{mig}</current_mig></mig_mode><pci><pci_bus_id>00000000:{index}A:00.0</pci_bus_id></pci>
<fb_memory_usage><total>16384 MiB</total></fb_memory_usage></gpu>"""


def install(folder, monkeypatch, *, partitioned=()):
    for name in ("bin", "lib", "dev"):
        (folder / name).mkdir(parents=True)
    gpus = (
        _GPU.format(name=NAME, index=index, minor=minor, mig="Enabled" if index in partitioned else "N/A")
        for index, minor in enumerate(MINORS)
    )
    report = f"<nvidia_smi_log><driver_version>{DRIVER}</driver_version>{''.join(gpus)}</nvidia_smi_log>"
    (folder / "bin/nvidia-smi").write_text(f"#!/bin/sh\necho '{report}'\n")
    (folder / "bin/nvidia-smi").chmod(0o755)
    (folder / "lib/libcuda.so.0.0").write_text("stand-in driver\n")
    (folder / "lib/libcuda.so.1").symlink_to("libcuda.so.0.0")
    (folder / "lib/libcudart.so.12").write_text("stand-in toolkit\n")
    for name in ("ctl", "-uvm", *MINORS):
        (folder / f"dev/nvidia{name}").symlink_to("/dev/zero" if name in MINORS else "/dev/null")
    monkeypatch.setattr(nvidia, "DEV", folder / "dev")
    monkeypatch.setenv("PATH", f"{folder / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder / "lib"), prepend=":")
    for name in ("CUDA_VISIBLE_DEVICES", "SLURM_JOB_ID"):
        monkeypatch.delenv(name, raising=False)
