package cmd

import (
	"strings"

	"github.com/spf13/cobra"

	"ksteady/internal/config"
)

// checkSerializers refuses to write a part otherwise than the properties' serializers would,
// unless the command line says how to write it. Envelopes say so themselves.
func (a *app) checkSerializers(cmd *cobra.Command) error {
	for _, part := range []config.Part{config.Key, config.Value} {
		written := part == config.Value || anyGiven(cmd, "key-delimiter", "key", "key-field")
		if err := a.connection.settings.Serializer(part); err != nil && written && !typeGiven(cmd, part) && !anyGiven(cmd, "json") {
			return err
		}
	}
	return nil
}

// checkDeserializers refuses to search a part that is not decoded as the properties say, since
// that would find nothing. One that is only printed shows what it is, and gets a warning.
func (a *app) checkDeserializers(cmd *cobra.Command) error {
	format, _ := cmd.Flags().GetString("format")
	decoded := cmd.Flag("decode").Value.String()
	searched := map[config.Part]bool{config.Key: anyGiven(cmd, "key", "find"), config.Value: anyGiven(cmd, "grep", "where", "find", "by")}
	printed := map[config.Part]bool{
		config.Key:   strings.Contains(format, "%k") || anyGiven(cmd, "key-delimiter", "json", "pretty"),
		config.Value: strings.Contains(format, "%s") || format == "",
	}
	for _, part := range []config.Part{config.Key, config.Value} {
		switch err := a.connection.settings.Deserializer(part); {
		case err == nil || typeGiven(cmd, part) || decoded == string(part) || decoded == string(decodeBoth):
		case searched[part]:
			return err
		case printed[part]:
			a.console.Warn(err)
		}
	}
	return nil
}

func typeGiven(cmd *cobra.Command, part config.Part) bool {
	return anyGiven(cmd, string(part)+"-type", string(part)+"-schema")
}
