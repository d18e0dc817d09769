package operate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/sdk"
)

// taskLine is one line of a file of tasks.
type taskLine struct {
	// Key is a string, or a number as it is written.
	Key json.RawMessage `json:"key"`
	// Payload is the text of a string, or any other value as it is written.
	Payload      json.RawMessage `json:"payload"`
	PayloadBytes []byte          `json:"payload_bytes"`
	dueText
}

// readTasks reads JSON lines. A line with no time of its own is due as usual says.
func readTasks(file []byte, usual due, zone *time.Location) (tasks []*apipb.NewTask, err error) {
	if file, _, err = transform.Bytes(utf.BOMOverride(transform.Nop), file); err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(file) {
		number++
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		task, err := readTask(line, usual, zone)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}

func readTask(text []byte, when due, zone *time.Location) (*apipb.NewTask, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("it is not UTF-8; save the file so, and put bytes in payload_bytes as base64")
	}
	var line taskLine
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&line)
	if err == nil && decoder.InputOffset() < int64(len(text)) {
		err = errors.New("more follows the task")
	}
	if err != nil {
		return nil, fmt.Errorf(`%.200w; write one task to a line, as in {"key": "a", "payload": "text", "in": "30m"}, or with "at" or "payload_bytes"`, err)
	}
	if line.In != nil || line.At != nil {
		if when, err = line.read("", zone); err != nil {
			return nil, err
		}
	}
	payload := textOf(line.Payload)
	switch {
	case len(line.Key) > 0 && bytes.ContainsAny(line.Key[:1], "{[tf"):
		return nil, errors.New("the key is not a string or a number; make it one")
	case payload != "" && line.PayloadBytes != nil:
		return nil, errors.New("both payload and payload_bytes are given; leave one out")
	}
	return newTask(textOf(line.Key), append(line.PayloadBytes, payload...), when)
}

// textOf returns the text of a JSON string, nothing for null, and any other value as it is.
func textOf(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// newTask checks here what would otherwise fail with part of a file enqueued.
func newTask(key string, payload []byte, when due) (*apipb.NewTask, error) {
	switch {
	case key == "":
		return nil, errors.New("the key is missing; give each task one, such as the id of its order")
	case len(key) > sdk.MaxTaskKey || !utf8.ValidString(key):
		return nil, fmt.Errorf("the key has %d bytes; use at most %d, of UTF-8", len(key), sdk.MaxTaskKey)
	case strings.ContainsFunc(key, unicode.IsControl):
		return nil, fmt.Errorf("the key %q has a line break or another control character; remove it", key)
	case len(payload) > sdk.MaxTaskPayload:
		return nil, fmt.Errorf("the payload has %d bytes; use at most %d, and keep larger data elsewhere", len(payload), sdk.MaxTaskPayload)
	}
	task := &apipb.NewTask{Key: key, Data: &apipb.NewTask_PayloadBytes{PayloadBytes: payload}}
	if when.at != nil {
		task.Due = &apipb.NewTask_DueTime{DueTime: when.at}
	} else if when.delay != nil {
		task.Due = &apipb.NewTask_Delay{Delay: when.delay}
	}
	return task, nil
}
