#!/usr/bin/env bash
# Encodes made-up video and sound on two threads, then decodes and scales them.
quiet=(-nostdin -loglevel error)
profiled ffmpeg "${quiet[@]}" -f lavfi -i testsrc2=size=640x360:duration=4 -f lavfi \
    -i sine=duration=4 -c:v libx264 -preset veryfast -threads 2 -c:a aac -bitexact clip.mp4
cksum clip.mp4
profiled ffmpeg "${quiet[@]}" -threads 2 -i clip.mp4 -vf scale=320:180 -f md5 -
