"""`glassnet play`: a page in the browser, with the real engine behind it."""
