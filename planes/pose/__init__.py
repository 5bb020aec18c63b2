"""The learned method: a 3D network says where in the heart each voxel is, and fits turn that into planes."""
