package node

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"

	"github.com/reins-dev/reins/conductor"
	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/local"
	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/persistence"
)

const (
	rootKeyFile  = "root.key"
	rootKeyBytes = 32
)

// openSecrets reads the root key, which stays outside Raft, and makes one for a new node.
func openSecrets(dataDir string) (*conductor.Secrets, error) {
	path := filepath.Join(dataDir, rootKeyFile)
	key, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		key = make([]byte, rootKeyBytes)
		_, _ = rand.Read(key) // it never fails
		err = persistence.WriteFile(path, key)
	}
	if err != nil {
		return nil, err
	}
	if len(key) != rootKeyBytes {
		return nil, fmt.Errorf("%s is damaged: restore it, or remove it and store each project's token again", path)
	}
	return conductor.NewSecrets(key)
}

// ensureOwnerToken leaves a working admin token in the data folder: whoever can read that owns the node anyway.
func ensureOwnerToken(dataDir string, useCases *conductor.Conductor) error {
	if secret, err := local.ReadToken(dataDir); err == nil {
		if _, err := useCases.Authenticate(secret); err == nil {
			return nil
		}
	}
	var login string
	if current, err := user.Current(); err == nil {
		login = current.Username
	}
	issued, err := useCases.IssueToken(login, reinsv1.Token_ADMIN)
	if problem.KindOf(err) == problem.Invalid { // a container's user may have no name, and a service's no person's
		issued, err = useCases.IssueToken("owner", reinsv1.Token_ADMIN)
	}
	if err != nil {
		return err
	}
	return local.WriteToken(dataDir, issued.Token)
}
