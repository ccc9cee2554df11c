"""A scanner and a tracker behind SlicerOpenIGTLink, writing to nodes as its connector does."""

import numpy as np
import slicer
import slicer.util
from vtkmodules.util.numpy_support import get_vtk_array_type, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData


class Scanner:
    """With `embedded`, the pose comes in the picture's own matrix, and else in a transform."""

    def __init__(self, scan, *, embedded=False):
        self.scan, self.image, self.transform = scan, vtkImageData(), None
        name = "Image_Reference" if embedded else "Image_Probe"
        self.node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", name)
        self.node.CreateDefaultDisplayNodes()
        self.node.GetDisplayNode().SetAutoWindowLevel(False)
        if scan.poses is not None and not embedded:
            kind = "vtkMRMLLinearTransformNode"
            self.transform = slicer.mrmlScene.AddNewNodeByClass(kind, "ProbeToReference")
            self.node.SetAndObserveTransformNodeID(self.transform.GetID())
        self.matrix = scan.ijk_to_ras if scan.poses is None else np.diag([*scan.spacing[::-1], 1])
        self.send(0)

    def send(self, frame):
        """A frame of the scan, or all of it if it is a volume."""
        self.send_pose(frame)
        self.send_pixels(
            self.scan.pixels if self.scan.kind == "volume" else self.scan.pixels[frame]
        )

    def send_pose(self, frame):
        """Nothing is sent for a frame that the tracker lost."""
        if not self.scan.tracked[frame]:
            return
        if self.transform is None:
            self.matrix = self.scan.poses[frame]
            return
        pose = self.scan.poses[frame] @ np.linalg.inv(self.matrix)
        self.transform.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(pose))
        self.transform.Modified()

    def send_pixels(self, pixels):
        """Into the same image while it has the same size."""
        pixels = pixels.reshape(-1, *pixels.shape[-2:])
        with slicer.util.NodeModify(self.node):
            if self.image.GetDimensions() != pixels.shape[::-1]:
                self.image = vtkImageData()
                self.image.SetDimensions(pixels.shape[::-1])
                self.image.AllocateScalars(get_vtk_array_type(pixels.dtype), 1)
            vtk_to_numpy(self.image.GetPointData().GetScalars())[:] = pixels.ravel()
            self.image.Modified()
            self.node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(self.matrix))
            self.node.SetAndObserveImageData(self.image)
            self.node.Modified()
