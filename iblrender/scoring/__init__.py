"""Where engines meet metrics: from skies to results, with no file in between."""
