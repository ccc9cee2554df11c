"""What we are measured against: the same work, composed plainly from other libraries.

Each gets the papers' settings and no needless work, and its FFTs and BLAS may use every core.
"""

import io
import os
import warnings
from functools import cache

import numpy as np
from inputs import scan_at
from rows import at_once, row
from scipy import fft, ndimage, signal

BERTON, LPT, CPD = "Peer: plain Berton", "Peer: plain LPT", "Peer: one pycpd iteration"
UNET = "Peer: the usual U-Net"
WAVELENGTH_PX, POINTS = 25, 5000


@row(BERTON, "frame", sizes=("small", "usual"), stepped=False)
def berton(path):
    return at_once(_classify, scan_at(path).pixels[0] / 255, _lda(path))


@row(LPT, "frame", stepped=False)
def lpt(path):
    return at_once(plain_lpt, scan_at(path).pixels[0] / 255)


@row(CPD, sizes=("usual",), stepped=False)
def cpd(_):
    from pycpd import RigidRegistration

    fixed, moving = np.random.default_rng(0).normal(0, 30, (2, POINTS, 3))
    return at_once(RigidRegistration(X=fixed, Y=moving).iterate)


@row(UNET, sizes=("usual",), stepped=False)
def unet(_):
    return at_once(_unet().run, None, {"frame": np.full((1, 1, 256, 256), 0.5, np.float32)})


@cache
def _unet():
    """MONAI's U-Net as SlicerIGT's aigt lays it out, with random weights, under ONNX Runtime."""
    import onnxruntime
    import torch
    from monai.networks.nets import UNet

    network = UNet(2, 1, 2, (16, 32, 64, 128, 256), (2, 2, 2, 2), num_res_units=2).eval()
    file, options = io.BytesIO(), onnxruntime.SessionOptions()
    with warnings.catch_warnings(action="ignore"):
        frame = torch.zeros(1, 1, 256, 256)
        torch.onnx.export(network, (frame,), file, input_names=["frame"], dynamo=False)
    options.intra_op_num_threads = os.cpu_count()
    return onnxruntime.InferenceSession(file.getvalue(), options)


@fft.set_workers(-1)
def plain_lpt(frame):
    radius = np.hypot(fft.fftfreq(len(frame))[:, None], fft.fftfreq(frame.shape[1]))
    gain = np.exp(-(np.log(radius * WAVELENGTH_PX + 1e-12) ** 2) / (2 * np.log(0.25) ** 2))
    fy, fx = np.gradient(fft.ifft2(fft.fft2(frame) * gain).real)
    (fyy, fxy), fxx = np.gradient(fy), np.gradient(fx, axis=1)
    ly, lx = np.gradient(fxx + fyy)
    txx, tyy = fxx**2 + fxy**2 - fx * lx, fyy**2 + fxy**2 - fy * ly
    angle = np.arctan2(2 * fxy * (fxx + fyy) - fx * ly - fy * lx, txx - tyy) / 2
    cos, sin = np.cos(angle), np.sin(angle)
    sign = -np.sign(cos**2 * fxx + 2 * cos * sin * fxy + sin**2 * fyy)
    even, odd = fxx**2 + 2 * fxy**2 + fyy**2, np.maximum(-fx * lx - fy * ly, 0)
    phase = np.arctan2(np.sqrt(odd), sign * np.sqrt(even))
    return np.maximum(np.sqrt(even + odd) * np.cos(phase), 0)


@fft.set_workers(-1)
def _classify(frame, lda):
    return lda.predict_proba(_features(frame)).argmax(axis=1).reshape(frame.shape)


@cache
def _lda(path):
    """Its labels are arbitrary, as they make no difference to its speed."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    features = _features(scan_at(path).pixels[0] / 255)[::50]
    return LinearDiscriminantAnalysis().fit(features, np.arange(len(features)) % 3)


def _features(frame):
    from skimage import feature, filters

    with warnings.catch_warnings(action="ignore"):  # phasepack would like pyfftw
        from phasepack import phasesym

    window = signal.windows.gaussian(2 * len(frame) - 1, len(frame) / 3)[: len(frame), None]
    below = signal.fftconvolve(frame, window)[len(frame) - 1 :]
    bone = np.maximum(-ndimage.gaussian_laplace(frame, 8), 0) * (1 - below / below.max())
    symmetry = phasesym(frame, 2, 6, WAVELENGTH_PX, sigmaOnf=0.25, polarity=1)[0]

    lit = frame + 0.02
    log = np.log(lit)
    entropy = sum(
        (np.roll(lit, i, 0) - np.roll(lit, -i, 0)) * (np.roll(log, i, 0) - np.roll(log, -i, 0))
        for i in range(1, 9)
    )
    rupture = np.arange(len(frame))[:, None] > entropy.argmax(axis=0)

    angles = np.arange(8) * np.pi / 4
    signs = feature.local_binary_pattern((frame * 255).astype(np.uint8), 8, 16)
    shifts = np.rint(16 * np.column_stack([np.sin(angles), np.cos(angles)])).astype(int)
    sizes = np.abs([np.roll(frame, shift, (0, 1)) - frame for shift in shifts])
    magnitudes = np.packbits(sizes >= sizes.mean(), axis=0)[0]
    kernels = (filters.gabor_kernel(1, angle, sigma_x=2.7, sigma_y=6.75) for angle in angles)
    gabor = sum(signal.fftconvolve(frame, kernel.real, "same") for kernel in kernels)
    maps = frame, filters.sobel(frame), bone, symmetry, rupture, signs, magnitudes, gabor
    return np.stack(maps, axis=-1).reshape(-1, len(maps))
