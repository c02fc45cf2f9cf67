"""What the splitter learns from: zoomed spectrograms of one bout each, simulated or recorded."""
