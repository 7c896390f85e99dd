"""Other libraries' protocols and files: DLPack, the CUDA array interface and .npy."""
