package cmd

import (
	"cmp"
	"errors"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ksteady/internal/hint"
	"ksteady/internal/render/metrics"
)

// withMetrics gives --metrics to a command that can run for long.
func (a *app) withMetrics(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Var(parsed(&a.metricsAddr, "[HOST]:PORT", parseListenAddr), "metrics", "serve Prometheus metrics at /metrics, on loopback unless a host is given")
	return cmd
}

func parseListenAddr(text string) (string, error) {
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, port, err := net.SplitHostPort(text)
	if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil {
		return "", errors.New("write :9464 for loopback, or 0.0.0.0:9464 for every address")
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

func (a *app) serveMetrics() (err error) {
	if a.metricsAddr == "" {
		return nil
	}
	if a.metrics, err = metrics.Serve(a.metricsAddr); err != nil {
		return hint.With(err, "give --metrics another address; with port 0 it takes a free one")
	}
	if strings.HasSuffix(a.metricsAddr, ":0") {
		a.console.Print("metrics are at " + a.metrics.URL() + "\n")
	}
	return nil
}
