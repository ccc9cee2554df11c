"""The picture by which to judge a bone enhancement."""

from PIL import Image
from scipy import ndimage

from spineus.arrays import Array, resize
from spineus.registration.enhancement import Enhancement
from spineus.report.pictures import RED, Canvas, sheet, spread_over

SIZE = 420


def draw_enhancement(result: Enhancement) -> Image.Image:
    """A few planes, each as scanned, as enhanced, and with its bone surface."""
    scan, field = result.scan, result.field
    black, white = field.levels
    maps = [field.upright(a) for a in (field.mask_on(scan), result.enhanced, result.surface)]
    images = []
    for axis, across in ((0, 2), (2, 0)) if field.is_volume else ((0, 2),):
        pixel_mm = field.spacing[[1, across]]
        for plane in spread_over(maps[0].shape[axis], 3):
            if axis == 0:
                echoes = field.planes_of(scan, slice(plane, plane + 1))[0]
            else:
                echoes = field.planes_of(scan, slice(None))[..., plane].T
            planes = echoes, *(a.swapaxes(0, axis)[plane] for a in maps)
            pixels, mask, enhanced, surface = (_squared(each, pixel_mm) for each in planes)
            grey, inside = (pixels - black) / (white - black), mask > 0.5
            plain = Canvas(grey, inside, SIZE).title(f"Plane {plane}")
            if scan.calibrated:
                plain.scale_bar(pixel_mm.min())
            filtered = Canvas(enhanced / 255, inside, SIZE, sharp=True).title("Enhanced")
            bold = ndimage.maximum_filter(surface, 1 + max(surface.shape) // SIZE)
            traced = Canvas(grey, inside, SIZE).tint(bold, RED, 1).title("Bone surface")
            images += [plain.image, filtered.image, traced.image]
    return sheet(images, 3)


def _squared(plane: Array, pixel_mm: Array) -> Array:
    return resize(plane, tuple((plane.shape * pixel_mm / pixel_mm.min()).round().astype(int)))
