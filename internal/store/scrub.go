package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// scrubRest is how much longer a scrub rests than it worked, which bounds what erasing can cost the others.
	scrubRest  = 4
	scrubBatch = 256 // pages
	// maxScrubbed is the number of pages below which a page's first byte tells a b-tree's from any other.
	maxScrubbed = 1 << 25
)

// A scrubber lets the erases that wait at the same time share one pass.
type scrubber struct {
	sync.Mutex
	began time.Time // the last pass that succeeded
	rests time.Time
}

// Scrub removes from SQLite's files the bytes of all that has been erased. It reads the whole
// file, but holds up writes only briefly. In PostgreSQL that is left to the server's vacuum.
//
// secure_delete zeroes what is deleted, but not the old copy that a row leaves in the
// unused middle of a page when a b-tree is rebalanced, nor old pages in the write-ahead log.
func (s *Store) Scrub(ctx context.Context) error {
	w, ok := s.writer.(*sqliteWriter)
	if !ok {
		return nil
	}
	asked := time.Now()
	s.scrubber.Lock()
	defer s.scrubber.Unlock()
	if s.scrubber.began.After(asked) {
		return nil
	}
	select {
	case <-time.After(time.Until(s.scrubber.rests)):
	case <-ctx.Done():
		return ctx.Err()
	}
	began := time.Now()
	defer func() { s.scrubber.rests = time.Now().Add(scrubRest * time.Since(began)) }()

	dirty, err := s.dirtyPages(context.WithoutCancel(ctx))
	for pages := range slices.Chunk(dirty, scrubBatch) {
		if err == nil {
			err = s.alone(func() error { return w.zero(pages) })
		}
	}
	if err == nil {
		err = s.alone(w.emptyLog)
	}
	if err == nil {
		s.scrubber.began = began
	}
	return explainSQLite(err)
}

// alone runs fn in the writer's turn.
func (s *Store) alone(fn func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return fn()
	case <-s.closed:
		return errClosed
	}
}

// unused returns the space between a b-tree page's list of cells and the cells, or nil for another kind of page.
func unused(page []byte) []byte {
	header := map[byte]int{2: 12, 5: 12, 10: 8, 13: 8}[page[0]]
	from, to := header+2*int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	if header == 0 || from >= to || to > len(page) {
		return nil
	}
	return page[from:to]
}

func (s *Store) dirtyPages(ctx context.Context) (dirty []int64, err error) {
	rows, err := s.readers.QueryContext(ctx, `SELECT pgno, data FROM sqlite_dbpage`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var number int64
		var page sql.RawBytes
		if err := rows.Scan(&number, &page); err != nil {
			return nil, err
		}
		if number >= maxScrubbed {
			return nil, errors.New("the file is too large to be scrubbed: move the store to PostgreSQL")
		}
		if slices.ContainsFunc(unused(page), func(b byte) bool { return b != 0 }) {
			dirty = append(dirty, number)
		}
	}
	return dirty, rows.Err()
}

// zero clears the unused space of pages, as they are now.
func (w *sqliteWriter) zero(pages []int64) error {
	ctx := context.Background()
	tx, err := w.conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for _, number := range pages {
		var page []byte
		if err := tx.QueryRowContext(ctx, `SELECT data FROM sqlite_dbpage WHERE pgno = $1`, number).Scan(&page); err != nil {
			return err
		}
		clear(unused(page))
		if _, err := tx.ExecContext(ctx, `UPDATE sqlite_dbpage SET data = $2 WHERE pgno = $1`, number, page); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (w *sqliteWriter) emptyLog() error {
	var busy, frames, moved int
	err := w.conn.QueryRowContext(context.Background(), "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &moved)
	if err == nil && busy != 0 {
		return errors.New("a long read, such as an export, keeps the write-ahead log from being emptied")
	}
	return err
}
