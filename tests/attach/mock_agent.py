"""An agent of another release: answers GetVersion with the eight numbers that are given."""

import fcntl
import os
import socket
import struct
import sys
import threading

listener = socket.socket(socket.AF_UNIX)
listener.bind("pipe")
listener.listen()
event = os.memfd_create(f"CPFATE_{os.getpid()}_0", os.MFD_ALLOW_SEALING)
os.write(event, struct.pack("<4Ii", 1, 0, 0, 0, os.open("pipe", os.O_PATH)).ljust(4096, b"\0"))
fcntl.fcntl(event, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
os.dup2(event, 0)
threading.Thread(target=threading.Event().wait).start()
print("ready", flush=True)
while True:
    with listener.accept()[0] as client:
        while header := client.recv(8, socket.MSG_WAITALL):
            size, kind = struct.unpack("<II", header)
            if size > 8:
                client.recv(size - 8, socket.MSG_WAITALL)
            client.sendall(struct.pack("<I", 0x80131369) if kind else
                           struct.pack("<9I", 0, *map(int, sys.argv[1:])))
