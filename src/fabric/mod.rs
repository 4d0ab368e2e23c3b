//! Common Fabric space files: their codec, revisions, links and remote dumps.
