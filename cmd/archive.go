package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe/archive"
	"ksteady/internal/pipe/archive/store"
	"ksteady/internal/schema"
)

// archiveFlags name an archive to read in place of a cluster.
type archiveFlags struct {
	location   string
	generation int64
	// within, where it is set, encloses all that will be read.
	within archive.Range
}

func (f *archiveFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.location, "archive", "", "read the backup in `ARCHIVE`, a folder or an s3:// URL, to its end; no cluster is needed")
	completeFlag(cmd, "archive", completeFolders)
	f.registerGeneration(cmd)
}

func (f *archiveFlags) registerGeneration(cmd *cobra.Command) {
	cmd.Flags().Var(parsed(&f.generation, "N", parseLimit), "generation", "of a topic that was deleted and created again, take the archive's generation N (default the newest, or that of --until)")
}

var completeFolders = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)

// check refuses the flags that only a cluster can serve.
func (f *archiveFlags) check(cmd *cobra.Command, clusterOnly ...string) error {
	return cmp.Or(notEmpty(cmd, "archive"), store.Check(f.location), needs(cmd, f.location != "", "--archive", "generation"), needs(cmd, f.location == "", "a cluster: leave out --archive", clusterOnly...))
}

// retry is for the services that a command uses without a cluster.
func (a *app) retry() store.Retry {
	return store.Retry{Timeout: a.connection.config.RetryTimeout, Warn: a.console.Warn}
}

func (a *app) openArchive(location string) (*archive.Archive, error) {
	s, err := store.Open(a.signals.Stop, location, a.retry())
	if err != nil {
		return nil, err
	}
	return archive.Open(a.signals.Stop, s)
}

// openLog returns the topics of a scope as they were before a time, which may be zero.
func (a *app) openLog(f *archiveFlags, scope metadata.Scope, until time.Time) (*archive.Log, error) {
	saved, err := a.openArchive(f.location)
	if err != nil {
		return nil, err
	}
	s := archive.Selection{Names: scope.Topics, Generation: int(f.generation), Until: until, Range: f.within, Warn: a.console.Alert}
	if scope.Match != nil {
		s.Match = takerOf(scope)
	}
	log, err := saved.Select(a.signals.Stop, s)
	if err != nil {
		return nil, err
	}
	log.PassDamage, log.OnPassed = a.moving.waives(waiveDamaged), func(g event.Gap) { a.account.Miss(g, nil) }
	return log, nil
}

// savedRegistry returns the schemas of an archive as a registry, or another where it has none.
func (a *app) savedRegistry(log *archive.Log, otherwise schema.Config) (schema.Config, error) {
	saved, err := log.Schemas(a.signals.Stop)
	if err != nil {
		return otherwise, hint.With(fmt.Errorf("cannot read the schemas of the archive: %w", err), "{registry} names a registry that has them")
	} else if saved == nil {
		return otherwise, nil
	}
	return schema.Config{Saved: saved}, nil
}

// completeSaved completes the name of a topic in a folder. A shell does not wait for S3.
func (a *app) completeSaved(location, prefix string) []string {
	if strings.Contains(location, "://") {
		return nil
	}
	saved, err := a.openArchive(location)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(saved.Names(), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

// checkLocation takes the first argument of backup or restore.
func checkLocation(cmd *cobra.Command, args []string) (string, error) {
	if len(args) == 0 || args[0] == "" {
		return "", hint.With(errors.New("no archive given"), "write '%s ARCHIVE', with a folder or an s3:// URL", cmd.CommandPath())
	}
	return args[0], store.Check(args[0])
}
