package schema

import "crypto/sha256"

// Manifest is MANIFEST.json: every other file of a bundle.
type Manifest struct {
	Schema string `json:"schema"`
	// Files are sorted bytewise by path.
	Files     []ManifestEntry `json:"files"`
	BundleSHA Digest          `json:"bundle_sha"`
}

// ManifestEntry is one file. Path is its name as stored, with forward slashes
// and any .zst; Size and SHA256 are those of the uncompressed bytes.
type ManifestEntry struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 Digest `json:"sha256"`
	// Removed marks a log or history that `prune --slim` took.
	Removed bool `json:"removed,omitempty"`
}

// BundleSHA returns the digest that names a bundle with these files: the
// SHA-256 over each entry's SHA-256(path) ‖ sha256.
func BundleSHA(files []ManifestEntry) Digest {
	h := sha256.New()
	for _, f := range files {
		name := Sum([]byte(f.Path))
		h.Write(name[:])
		h.Write(f.SHA256[:])
	}
	return Digest(h.Sum(nil))
}
