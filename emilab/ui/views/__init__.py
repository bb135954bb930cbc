"""The views of one recording: waveform, images, phase pattern, spectrogram and pulses."""
