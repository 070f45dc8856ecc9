"""Makes a CPU pass for a graphics card with sensors, in any Python that has this on its path.

The program asks NVML only about a GPU that has a PCI address, so a stand-in for NVML is not enough
by itself. Only the two libraries are altered here, and nothing of the program is.
"""

from types import SimpleNamespace

import pynvml
import pyopencl as cl

real_devices, real_extensions = cl.Platform.get_devices, cl.Device.extensions.fget

cl.Platform.get_devices = lambda self, *_, **__: real_devices(self, cl.device_type.CPU)
cl.Device.type = cl.device_type.GPU
# NVIDIA's way to give an address would also bring in code that only its cards can run.
cl.Device.extensions = property(
    lambda self: f"{real_extensions(self)} cl_amd_device_attribute_query"
)
cl.Device.topology_amd = SimpleNamespace(bus=1, device=0, function=0)
cl.Device.wavefront_width_amd = 32


def lacking(*_):
    raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)


pynvml.nvmlInit = pynvml.nvmlShutdown = lambda: None
pynvml.nvmlDeviceGetHandleByPciBusId = lambda address: address
pynvml.nvmlDeviceGetTemperature = pynvml.nvmlDeviceGetTemperatureV = lambda *_: 61
pynvml.nvmlDeviceGetPowerUsage = lambda card: 180_000
pynvml.nvmlDeviceGetFanSpeed = lambda card: 50
pynvml.nvmlDeviceGetTotalEnergyConsumption = lacking
