"""The learned method: a 3D network says where in the heart each voxel is, and fits turn that into planes.

Heart coordinates are those of the four-chamber picture: x towards the right ventricle, y away from the
apex and z towards the feet, from the heart's centre. Their unit, the span, is two mean heart diameters.
A pose is the 4 x 4 similarity, possibly a mirror, from heart coordinates to millimetres.
"""
