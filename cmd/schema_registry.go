package cmd

import (
	"errors"
	"net/url"

	"github.com/spf13/cobra"

	"ksteady/internal/schema"
)

// registryConfig returns how to reach the registry.
func (a *app) registryConfig(cmd *cobra.Command) (schema.Config, error) {
	text := cmd.Flag("registry").Value.String()
	if text == "" {
		return schema.Config{}, nil
	}
	u, err := url.Parse(text)
	if err != nil {
		return schema.Config{}, errors.New("--registry is not a URL")
	}
	return schema.Config{URLs: []*url.URL{u}}, nil
}
