package remote

import (
	"encoding/pem"
	"os"
	"path/filepath"
)

// TrustedFor returns, as PEM, the authorities that this machine's files name for a registry, so that another machine
// can trust it too.
func TrustedFor(registry string) (authorities []byte) {
	files := []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}
	if file := os.Getenv("SSL_CERT_FILE"); file != "" {
		files = []string{file}
	}
	add := func(folders []string, pattern string) {
		for _, folder := range folders {
			entries, _ := os.ReadDir(folder)
			for _, entry := range entries {
				if matches, _ := filepath.Match(pattern, entry.Name()); matches {
					files = append(files, filepath.Join(folder, entry.Name()))
				}
			}
		}
	}
	add(filepath.SplitList(os.Getenv("SSL_CERT_DIR")), "*")
	add(certificateFolders(registry), "*.crt")
	seen := map[string]bool{}
	for _, file := range files {
		content, _ := os.ReadFile(file)
		for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
			// Such a file may hold a key too.
			if block.Type == "CERTIFICATE" && !seen[string(block.Bytes)] {
				seen[string(block.Bytes)] = true
				authorities = append(authorities, pem.EncodeToMemory(block)...)
			}
		}
	}
	return authorities
}
