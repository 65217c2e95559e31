package config

import (
	"strings"
	"time"

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

// settings layers the keys that have one value for the whole daemon: viper puts
// a GW_* variable over the file, and the file over the default. Sites stay out
// of viper, which keeps neither lines nor values as they were typed.
type settings struct {
	*decoder
	layers *viper.Viper
}

func (d *decoder) log(n *yaml.Node) Log {
	s := settings{d, viper.New()}
	file := d.mapping(n, "log", []string{"level", "max_files", "max_size_mb"})
	return Log{
		Level:     setting(s, "log.level", file["level"].value, "info", logLevel),
		MaxSizeMB: setting(s, "log.max_size_mb", file["max_size_mb"].value, "10", atLeast(1)),
		MaxFiles:  setting(s, "log.max_files", file["max_files"].value, "3", atLeast(1)),
	}
}

func (d *decoder) migration(n *yaml.Node) Migration {
	s := settings{d, viper.New()}
	file := d.mapping(n, "migration", []string{"lost_after", "monitor_interval"})
	return Migration{
		MonitorInterval: setting(s, "migration.monitor_interval", file["monitor_interval"].value, "10s", duration),
		LostAfter:       setting(s, "migration.lost_after", file["lost_after"].value, "30m", durationOr("never")),
	}
}

func (d *decoder) retention(n *yaml.Node) time.Duration {
	return setting(settings{d, viper.New()}, "retention", n, "0", retention)
}

// setting returns the value of key, whose node in the file may be nil. A mistake
// in the file is reported even while a variable hides it.
func setting[T any](s settings, key string, inFile *yaml.Node, fallback string, parse parser[T]) T {
	variable := "GW_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
	s.layers.SetDefault(key, fallback)
	s.layers.MustBindEnv(key, variable)
	if inFile != nil {
		if _, ok := scalar(s.decoder, inFile, key, parse); ok {
			if err := s.layers.MergeConfigMap(map[string]any{key: inFile.Value}); err != nil {
				s.reportf(inFile, "%s: %v", key, err)
			}
		}
	}
	// By now only the variable can be at fault.
	value, _ := scalar(s.decoder, scalarNode(s.layers.GetString(key)), variable, parse)
	return value
}
