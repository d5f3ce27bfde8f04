#!/bin/sh
# Usage: use_model.sh MODEL IMAGES [LABELS]
# Puts a model where the suite looks for it. IMAGES has a sub-folder for each class, and LABELS
# names the classes, one a line. With no LABELS, a class is called by its number, from 0.
set -eu

mkdir -p build
cp -f "$1" build/model.tflite
ln -sfn "$(realpath -e "$2")" build/images
cat "${3:-/dev/null}" >build/labels.txt
