CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, description TEXT, price_cents INTEGER, stock INTEGER, embedding TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, total_cents INTEGER, refunded_cents INTEGER, status TEXT);
CREATE TABLE memories (customer INTEGER, text TEXT, embedding TEXT, UNIQUE (customer, text));

INSERT INTO products (id, name, description, price_cents, stock) VALUES
    (1, 'Merino wool sweater', 'A thick, soft knit that keeps you warm on cold days.', 8900, 12),
    (2, 'Linen shorts', 'Light and airy for hot afternoons.', 3500, 30),
    (3, 'Trail running shoes', 'Grippy soles for mud and rock.', 11000, 0),
    (4, 'Cast iron skillet', 'A 28 cm pan for searing and baking.', 4200, 7),
    (5, 'Wireless earbuds', 'Noise cancelling, with a charging case.', 12900, 21),
    (6, 'Snorkel set', 'Mask, tube and fins for the reef.', 4900, 4),
    (7, 'Desk lamp', 'A dimmable LED on a steel arm.', 3900, 9);

INSERT INTO orders VALUES (1001, 1, 8900, 0, 'delivered'), (1002, 1, 3500, 0, 'placed'), (1003, 2, 4200, 0, 'placed');
