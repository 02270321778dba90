package job

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"ksteady/internal/client/consume"
	"ksteady/internal/pipe/logfile"
	"ksteady/internal/pipeline"
)

// position is the content of the file that is kept beside one that is appended to.
type position struct {
	Version int          `json:"version"`
	Source  AppendSource `json:"source"`
	// Prefix is the part of the file that holds the records before Next.
	Prefix  logfile.Prefix `json:"prefix"`
	Next    []consume.Next `json:"next"`
	Records int64          `json:"records"`
	// Writing is true where any bytes after the prefix are our own, and may be cut off.
	Writing bool `json:"writing"`
}

// AppendSource is what every run that appends to one file must agree on.
type AppendSource struct {
	Cluster string `json:"cluster_id"`
	// Topics are names, or with Regex patterns.
	Topics     []string `json:"topics"`
	Regex      bool     `json:"regex,omitempty"`
	Partitions []int32  `json:"partitions,omitempty"`
	// Format is the flags that choose it.
	Format string `json:"format"`
}

func positionPath(file string) string { return file + ".position" }

// loadPosition returns nil where there is none.
func loadPosition(path string) (*position, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	p := new(position)
	if err == nil {
		err = decode(data, p)
	}
	if err != nil {
		return nil, pipeline.ReadError(path, err)
	}
	return p, nil
}

// save replaces the file at path in one step, and returns once that is on disk.
func (p *position) save(path string) error {
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	temporary := path + ".tmp"
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err == nil {
		_, err = file.Write(append(data, '\n'))
		err = cmp.Or(err, file.Sync(), file.Close())
	}
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		return pipeline.WriteError(path, err)
	}
	pipeline.SyncName(path)
	return nil
}
