//! The checks that a module passes before anything else sees it.
