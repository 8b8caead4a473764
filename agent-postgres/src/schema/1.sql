-- Keys and records are UTF-8 in `bytea`, since `text` refuses NUL and depends on the database's encoding.
-- A key can be longer than an index allows, so a log is found by the SHA-256 of its key.

CREATE TABLE store_version (version integer NOT NULL);
INSERT INTO store_version VALUES (0);

CREATE TABLE logs (
    digest bytea PRIMARY KEY,
    id bigint GENERATED ALWAYS AS IDENTITY,
    key bytea NOT NULL,
    -- The digest of the key's first two parts, which are a kind of log and an owner.
    shelf bytea NOT NULL,
    records bigint NOT NULL,
    updated_at timestamptz NOT NULL,
    -- The index has this and not the exact time, so that a burst of records leaves every index as it is.
    updated_second timestamptz NOT NULL,
    due_at timestamptz
) WITH (fillfactor = 80);
CREATE INDEX logs_by_key ON logs (substring(key FOR 256));
CREATE INDEX logs_by_shelf ON logs (shelf, updated_second);
CREATE INDEX logs_by_due ON logs (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE records (
    log bigint NOT NULL,
    position bigint NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (log, position)
);

CREATE TABLE leases (
    digest bytea PRIMARY KEY,
    token bytea NOT NULL,
    expires_at timestamptz NOT NULL,
    -- The serial number of the holder's last record, so that one which is sent twice is added once.
    written bigint NOT NULL DEFAULT 0,
    is_signalled boolean NOT NULL DEFAULT false
) WITH (fillfactor = 50);

-- These are functions because a server keeps their plans, which behind a pooler it cannot do for a statement.
-- A plan has to suit a large table even if it was made for an empty one, or with no statistics, so each function
-- rules out the plans that would not. Those then look costly, which must not set the compiler to work.

CREATE FUNCTION commit_durably() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
END $$;

-- Gives a row for each write: null if the lease is not the writer's, and else whether it is signalled.
CREATE FUNCTION write(
    seconds float8, actions text[], digests bytea[], tokens bytea[], serials bigint[], keys bytea[],
    shelves bytea[], bodies bytea[], times timestamptz[], due_changes boolean[], dues timestamptz[]
) RETURNS SETOF boolean LANGUAGE plpgsql
SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off SET lock_timeout = '2s' AS $$
DECLARE
    term interval := make_interval(secs => seconds);
    w record;
    signalled boolean;
    moment timestamptz;
    log_id bigint;
    log_length bigint;
BEGIN
    PERFORM commit_durably();
    FOR w IN
        SELECT * FROM unnest(actions, digests, tokens, serials, keys, shelves, bodies, times, due_changes, dues)
            AS given(action, digest, token, serial, key, shelf, body, at, changes_due, due)
    LOOP
        IF w.action = 'append' THEN
            UPDATE leases SET written = w.serial, expires_at = clock_timestamp() + term
            WHERE digest = w.digest AND token = w.token AND expires_at > clock_timestamp() AND written < w.serial
            RETURNING is_signalled INTO signalled;
            IF FOUND THEN
                moment := coalesce(w.at, clock_timestamp());
                UPDATE logs SET records = records + 1, updated_at = moment, updated_second = date_trunc('second', moment),
                    due_at = CASE WHEN w.changes_due THEN w.due ELSE due_at END
                WHERE digest = w.digest RETURNING id, records INTO log_id, log_length;
                IF NOT FOUND THEN
                    INSERT INTO logs (digest, key, shelf, records, updated_at, updated_second, due_at)
                    VALUES (w.digest, w.key, w.shelf, 1, moment, date_trunc('second', moment), w.due)
                    RETURNING id, records INTO log_id, log_length;
                END IF;
                INSERT INTO records VALUES (log_id, log_length, w.body);
            ELSE
                -- If the lease is still the writer's, it is the answer to an earlier try that was lost.
                UPDATE leases SET expires_at = clock_timestamp() + term
                WHERE digest = w.digest AND token = w.token AND expires_at > clock_timestamp()
                RETURNING is_signalled INTO signalled;
            END IF;
        ELSIF w.action = 'lock' THEN
            -- A signal that its holder died without acting on passes to the next one.
            INSERT INTO leases (digest, token, expires_at) VALUES (w.digest, w.token, clock_timestamp() + term)
            ON CONFLICT (digest) DO UPDATE SET token = w.token, expires_at = clock_timestamp() + term,
                written = CASE WHEN leases.token = w.token THEN leases.written ELSE 0 END
            WHERE leases.token = w.token OR leases.expires_at <= clock_timestamp()
            RETURNING is_signalled INTO signalled;
        ELSE
            DELETE FROM leases WHERE digest = w.digest AND token = w.token AND expires_at > clock_timestamp()
            RETURNING is_signalled INTO signalled;
            IF FOUND AND w.changes_due THEN
                UPDATE logs SET due_at = w.due WHERE digest = w.digest AND due_at IS DISTINCT FROM w.due;
            END IF;
        END IF;
        RETURN NEXT signalled;
    END LOOP;
END $$;

-- Erases all these logs, or none if any lease is not as the caller says. A null token says that there is none.
CREATE FUNCTION erase(digests bytea[], tokens bytea[]) RETURNS boolean LANGUAGE plpgsql
SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM commit_durably();
    PERFORM FROM leases WHERE digest = ANY (digests) ORDER BY digest FOR UPDATE;
    IF EXISTS (
        SELECT FROM unnest(digests, tokens) AS given(digest, token)
        LEFT JOIN leases ON leases.digest = given.digest AND expires_at > clock_timestamp()
        WHERE leases.token IS DISTINCT FROM given.token
    ) THEN
        RETURN false;
    END IF;
    WITH gone AS (DELETE FROM logs WHERE digest = ANY (digests) RETURNING id)
    DELETE FROM records WHERE log = ANY (ARRAY(SELECT id FROM gone));
    RETURN true;
END $$;

CREATE FUNCTION page(prefix bytea, on_shelf bytea, after_time timestamptz, after_key bytea, size bigint)
RETURNS SETOF logs LANGUAGE plpgsql STABLE
SET search_path FROM CURRENT SET enable_sort = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT * FROM logs
    WHERE shelf = on_shelf AND updated_second <= after_time AND (updated_at, key) < (after_time, after_key)
        AND substring(key FOR length(prefix)) = prefix
    ORDER BY updated_second DESC, updated_at DESC, key DESC LIMIT size;
END $$;

CREATE FUNCTION due(prefix bytea, moment timestamptz, size bigint) RETURNS SETOF logs LANGUAGE plpgsql STABLE
SET search_path FROM CURRENT SET enable_sort = off SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT * FROM logs
    WHERE due_at <= moment AND substring(key FOR length(prefix)) = prefix
        AND coalesce((SELECT expires_at <= clock_timestamp() FROM leases WHERE digest = logs.digest), true)
    ORDER BY due_at LIMIT size;
END $$;
