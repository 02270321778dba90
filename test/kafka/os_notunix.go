//go:build !unix

package kafka

import (
	"context"
	"errors"
	"fmt"
	"os"
)

var errNeedsUnix = fmt.Errorf("the launcher needs a Unix system: %w", errors.ErrUnsupported)

func suspend(*os.Process) error { return errNeedsUnix }

func resume(*os.Process) error { return errNeedsUnix }

func lockFile(context.Context, string) (func(), error) { return nil, errNeedsUnix }
