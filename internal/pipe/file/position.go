package file

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"ksteady/internal/pipe"
	"ksteady/internal/pipe/logfile"
	"ksteady/internal/stream"
)

// position is the content of the file that is kept beside one that is appended to.
type position struct {
	Version  int           `json:"version"`
	Source   pipe.Subject  `json:"source"`
	Layout   Layout        `json:"layout"`
	Settings pipe.Settings `json:"settings,omitzero"`
	// Prefix is the part of the file that holds the records before Position.
	Prefix   logfile.Prefix `json:"prefix"`
	Position pipe.Position  `json:"position"`
	Records  int64          `json:"records"`
	// Writing is true while a run may write after the prefix.
	Writing bool `json:"writing"`
	// unjournaled is true of one that was stored as version 1.
	unjournaled bool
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
		err = p.decode(data)
	}
	if err != nil {
		return nil, stream.ReadError(path, err)
	}
	return p, nil
}

func (p *position) decode(data []byte) error {
	version, err := pipe.VersionOf(data)
	if err == nil {
		err = json.Unmarshal(data, p)
	}
	if err != nil || version > 1 {
		return err
	}
	var v1 struct {
		Source struct{ Format string }
		Next   pipe.PartitionsV1
	}
	if err := json.Unmarshal(data, &v1); err != nil {
		return err
	}
	p.Version, p.Position, p.unjournaled = pipe.Version, v1.Next.Position(nil, p.Prefix.Modified), true
	p.Layout, err = layoutOfV1(v1.Source.Format)
	return err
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
		return stream.WriteError(path, err)
	}
	stream.SyncName(path)
	return nil
}
