//go:build !linux

package reinstest

import "errors"

func adoptOrphans() error { return errors.New("these tests run agents, which needs Linux") }
