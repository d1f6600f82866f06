CREATE TABLE bets (id bet_uid COLLATE "C" PRIMARY KEY, parent bet_uid COLLATE "C");
