"""The longitudinal study of Bouadjenek, Sanner, Iman, Xie and Shi."""
