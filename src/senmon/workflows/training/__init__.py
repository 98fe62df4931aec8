"""`senmon train`: engines that are made from nothing but the workspace's memories."""
