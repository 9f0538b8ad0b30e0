//! Tables as people save them, and as they break.
