package conductor

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
)

// Secrets encrypts what must not be readable in the log, a snapshot or a backup.
type Secrets struct{ aead cipher.AEAD }

// NewSecrets derives its key from the cluster's root key.
func NewSecrets(rootKey []byte) (*Secrets, error) {
	key, err := hkdf.Key(sha256.New, rootKey, nil, "reins secrets", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Secrets{aead}, err
}

// seal binds a secret to its owner, so that it cannot be moved to another.
func (s *Secrets) seal(owner, secret string) []byte {
	return s.aead.Seal(nil, nil, []byte(secret), []byte(owner))
}

func (s *Secrets) open(owner string, sealed []byte) (string, error) {
	secret, err := s.aead.Open(nil, nil, sealed, []byte(owner))
	return string(secret), err
}
