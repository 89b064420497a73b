//! How a host writes the bodies of functions.
