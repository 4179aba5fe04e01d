"""The digests that tags are pinned to, and the images that the site has fetched."""
