// Wordcount is a map-reduce job that finds the commonest words in text files.
//
// Start `shardcron dev`, and then, in as many terminals as you like:
//
//	go run ./examples/wordcount docs/*.md
package main

import (
	"bufio"
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/shardcron/shardcron/sdk"
)

// passageBytes keeps a passage's counts well within the limit on a result.
const passageBytes = 8 << 10

// passage is a subtask's payload. It says where the text is, and does not carry it.
type passage struct {
	File       string
	From, Size int64
}

// counts is a subtask's result.
type counts map[string]int

// library stands in for storage that all instances can read.
type library []string

func (l library) split(_ context.Context, _ sdk.Shard, emit func(passage) error) error {
	for _, name := range l {
		if err := splitFile(name, emit); err != nil {
			return err
		}
	}
	return nil
}

// splitFile cuts at the ends of lines, and so through no word.
func splitFile(name string, emit func(passage) error) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	for p, lines := (passage{File: name}), bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		p.Size += int64(len(line))
		switch {
		case err == io.EOF:
			return emit(p)
		case err != nil:
			return err
		case p.Size >= passageBytes:
			if err := emit(p); err != nil {
				return err
			}
			p.From, p.Size = p.From+p.Size, 0
		}
	}
}

func count(_ context.Context, _ sdk.Shard, p passage) (counts, error) {
	file, err := os.Open(p.File)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text := make([]byte, p.Size)
	if _, err := file.ReadAt(text, p.From); err != nil {
		return nil, err
	}
	found := counts{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(string(text)), func(r rune) bool { return !unicode.IsLetter(r) }) {
		found[word]++
	}
	return found, nil
}

func report(_ context.Context, s sdk.Shard, results []counts) error {
	sum := counts{}
	for _, found := range results {
		for word, n := range found {
			sum[word] += n
		}
	}
	words := slices.SortedFunc(maps.Keys(sum), func(a, b string) int { return cmp.Or(sum[b]-sum[a], cmp.Compare(a, b)) })
	var top []string
	for _, word := range words[:min(len(words), 5)] {
		top = append(top, fmt.Sprintf("%s %d", word, sum[word]))
	}
	log.Printf("the commonest words in %d passages: %s", s.Total, strings.Join(top, ", "))
	return nil
}

func main() {
	etcd := flag.String("etcd", "127.0.0.1:2379", "etcd's HOST:PORT")
	if flag.Parse(); flag.NArg() == 0 {
		log.Fatal("name the text files to count, such as docs/*.md")
	}
	if err := run(*etcd, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(etcd string, files library) error {
	executor, err := sdk.New(sdk.Config{App: "library", Endpoints: []string{etcd}})
	if err != nil {
		return err
	}
	err = executor.Register(
		sdk.Job{Name: "count-words", Every: 3 * time.Second},
		sdk.MapReduce[passage, counts]{Split: files.split, Map: count, Reduce: report})
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return executor.Run(ctx)
}
