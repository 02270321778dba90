package client

import (
	"context"

	"ksteady/internal/metadata"
)

// Watcher follows a cluster's metadata.
type Watcher struct {
	*Cluster
	// Updates gives each look, the first included. The next look waits until
	// the one before has been taken.
	Updates <-chan metadata.Update
}

// Watch connects, and checks that the topics named in scope exist.
func Watch(ctx context.Context, cfg Config, scope metadata.Scope) (*Watcher, error) {
	c, updates := newCluster(cfg), make(chan metadata.Update, secondLooks+2)
	err := c.start(ctx, metadata.Options{Scope: scope, OnUpdate: func(u metadata.Update) {
		select {
		case updates <- u:
		case <-c.ctx.Done():
		}
	}})
	if err != nil {
		return nil, err
	}
	if err := c.requireTopics(ctx, scope.Topics); err != nil {
		c.Close()
		return nil, err
	}
	return &Watcher{Cluster: c, Updates: updates}, nil
}
