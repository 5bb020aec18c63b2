"""Slow, obvious versions of the fast algorithms, for tests and benchmarks to compare against."""

import numpy as np
from scipy import linalg, ndimage


def l0_smooth(image, weight=0.02, kappa=2.0, beta_max=1e5):
    """Xu's algorithm as published, in float64."""
    rows, columns = image.shape
    stiffness = (2 - 2 * np.cos(2 * np.pi * np.fft.fftfreq(rows)))[:, None] + (
        2 - 2 * np.cos(2 * np.pi * np.fft.fftfreq(columns))
    )
    smooth, beta = image.astype(float), 2 * weight
    while beta < beta_max:
        h, v = np.roll(smooth, -1, 1) - smooth, np.roll(smooth, -1, 0) - smooth
        weak = h**2 + v**2 < weight / beta
        h[weak] = v[weak] = 0
        divergence = np.roll(h, 1, 1) - h + np.roll(v, 1, 0) - v
        smooth = np.fft.ifft2(np.fft.fft2(image + beta * divergence) / (1 + beta * stiffness)).real
        beta *= kappa
    return smooth


def fit_kdt(frames, states):
    """Observations scaled by their kernel's width, their squared lengths, KPCA weights, transition, self product."""
    lengths = (frames**2).sum(1)
    distances = np.maximum(lengths[:, None] + lengths - 2 * frames @ frames.T, 0)
    width = np.median(distances)
    centring = np.eye(len(frames)) - 1 / len(frames)
    kernel = centring @ np.exp(-distances / width) @ centring
    values, vectors = np.linalg.eigh(kernel)
    weights = vectors[:, -states:] / np.sqrt(values[-states:])
    path = weights.T @ kernel
    transition = path[:, 1:] @ np.linalg.pinv(path[:, :-1])
    return (
        frames / np.sqrt(width),
        lengths / width,
        weights,
        transition,
        _summed(transition, np.eye(states), transition),
    )


def _summed(a, inner, b):
    total = term = inner
    for _ in range(19):
        term = a.T @ term @ b
        total = total + term
    return total


def martin_distance(a, b):
    """By the paper's generalised eigenproblem."""
    kernel = np.exp(2 * a[0] @ b[0].T - a[1][:, None] - b[1])
    cross = _summed(a[3], a[2].T @ kernel @ b[2], b[3])
    zero = np.zeros_like(cross)
    cosines = linalg.eigvalsh(np.block([[zero, cross], [cross.T, zero]]), linalg.block_diag(a[4], b[4]))
    return -2 * np.log(np.maximum(cosines[-len(cross) :], 1e-300)).sum()


def harris_response(cine, sigma, tau):
    """Laptev's corner measure at every pixel of a (row, column, frame) cine that loops."""
    modes = ("mirror", "mirror", "wrap")
    smooth = ndimage.gaussian_filter(cine, (sigma, sigma, tau), mode=modes)
    y, x = np.gradient(smooth, axis=(0, 1))
    x, y, t = x * sigma, y * sigma, (np.roll(smooth, -1, 2) - np.roll(smooth, 1, 2)) * (tau / 2)
    xx, xy, xt, yy, yt, tt = (
        ndimage.gaussian_filter(product, np.array([sigma, sigma, tau]) * 2**0.5, mode=modes)
        for product in (x * x, x * y, x * t, y * y, y * t, t * t)
    )
    determinant = xx * (yy * tt - yt**2) - xy * (xy * tt - yt * xt) + xt * (xy * yt - yy * xt)
    return determinant - 0.0005 * (xx + yy + tt) ** 3
