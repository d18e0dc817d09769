package sdk

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"

	"github.com/shardcron/shardcron/internal/field"
)

type tlsSection struct {
	// CA is a PEM file with the authority of etcd's certificate. Default: the system's.
	CA string `yaml:"ca"`
	// Cert is a PEM file with the client's certificate.
	Cert string `yaml:"cert"`
	// Key is a PEM file with the client's private key.
	Key string `yaml:"key" secret:"true"`
	// ServerName is the name to expect in etcd's certificate. Default: the address's host.
	ServerName string `yaml:"server_name"`
}

func (s tlsSection) load(dir string) (*tls.Config, error) {
	var faults field.Errors
	read := func(key, path string) []byte {
		if path == "" {
			return nil
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		pem, err := os.ReadFile(path)
		if err != nil {
			// The path stays out of the message: people paste the private key itself here.
			faults.Addf(key, "give the path of a PEM file, absolute or relative to "+dir, "cannot read the file: %v", errors.Unwrap(err))
		}
		return pem
	}
	ca, cert, key := read("ca", s.CA), read("cert", s.Cert), read("key", s.Key)
	if len(faults) > 0 {
		return nil, faults
	}

	config := &tls.Config{ServerName: s.ServerName, MinVersion: tls.VersionTLS12}
	if s.CA != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			faults.Addf("ca", "give the authority's certificate in PEM form", "the file holds no certificate")
		}
	}
	if s.Cert != "" || s.Key != "" {
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			faults.Addf("cert", "set both cert and key, to PEM files that belong together", "%v", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, faults.Err()
}
