package client

import "context"

// Retry treats the faults of another service as it does the cluster's: it calls
// try until that succeeds, its error is not passing or the retry timeout is
// over, and reports the wait in events. What completes "cannot ...".
func (c *Cluster) Retry(ctx context.Context, what string, passing func(error) bool, try func(context.Context) error) error {
	return c.persist(ctx, what, func(ctx context.Context) error {
		if err := try(ctx); err != nil {
			return &diagnosis{text: err.Error(), permanent: !passing(err), cause: err}
		}
		return nil
	})
}
