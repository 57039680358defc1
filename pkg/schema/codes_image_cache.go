package schema

// Reasons that concern unpacking an image.
var (
	ImageInvalid = define("image.invalid", Inconclusive,
		"An image has a wrong digest, a damaged layer, or an entry that leads outside it.",
		"build or push the image again, or use another one")
	ImageTooLarge = define("image.too_large", Inconclusive,
		"An image has more layers, entries or bytes than thesis unpacks.",
		"use a smaller image, or --backend docker; the limits are in docs/image-cache.md")
	ImageChanged = define("image.changed", Inconclusive,
		"An image's files in the cache were changed or deleted during the run.",
		"run again, which unpacks them anew, and clean the cache only with `thesis images prune`")
	ImageCacheUnusable = define("image.cache_unusable", Inconclusive,
		"There is no folder in which images can be unpacked and run.",
		"set XDG_CACHE_HOME to a folder of your own on a local file system")
)
