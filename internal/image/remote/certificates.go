package remote

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// certificateFolders lists where Docker and Podman keep a registry's certificates, as root and not.
func certificateFolders(registry string) (folders []string) {
	for _, dir := range []string{
		"/etc/docker", "/etc/containers", dockerFolder(), userFile("docker"), userFile("containers"),
	} {
		if dir != "" {
			folders = append(folders, filepath.Join(dir, "certs.d", registry))
		}
	}
	return folders
}

// loadCertificates trusts the system's authorities and each NAME.crt of the folders, and offers each NAME.cert with
// its NAME.key. It passes over a file that cannot be used, and tells warn.
func loadCertificates(folders []string, warn func(string)) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if err := addCertificate(config, path); err != nil {
				warn(fmt.Sprintf("%s is passed over: %v", path, err))
			}
		}
	}
	return config
}

func addCertificate(config *tls.Config, path string) error {
	switch filepath.Ext(path) {
	case ".crt":
		authority, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if config.RootCAs == nil {
			if config.RootCAs, err = x509.SystemCertPool(); err != nil {
				config.RootCAs = x509.NewCertPool()
			}
		}
		if !config.RootCAs.AppendCertsFromPEM(authority) {
			return errors.New("it holds no certificate in PEM form")
		}
	case ".cert":
		pair, err := tls.LoadX509KeyPair(path, strings.TrimSuffix(path, ".cert")+".key")
		if err != nil {
			return err
		}
		config.Certificates = append(config.Certificates, pair)
	}
	return nil
}
