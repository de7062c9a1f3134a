"""Prints the result of a GetVersion on the pipe that is given."""

import socket
import struct
import sys

with socket.socket(socket.AF_UNIX) as pipe:
    pipe.connect(sys.argv[1])
    pipe.sendall(struct.pack("<II", 8, 0))
    print(struct.unpack("<9I", pipe.recv(36, socket.MSG_WAITALL))[0])
