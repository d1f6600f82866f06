<?php

use App\Bet;
use Illuminate\Database\Capsule\Manager;
use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\QueryException;

require 'Illuminate/Database/autoload.php';
require 'Bet.php';

$db = new Manager();
$db->addConnection(['driver' => 'pgsql', 'database' => 'postgres', 'username' => 'postgres']);
$db->bootEloquent();
$db->getConnection()->statement("CREATE TABLE bets (id bet_uid PRIMARY KEY DEFAULT gen_bet_uid('7p9dvdgp4wfqmxq4'),
                                 stake int, created_at timestamp, updated_at timestamp)");

$book = function (Model $bet): mixed {
    $bet->setTable('bets')->forceFill(['stake' => 5])->save();
    return $bet->id;
};
assert(Bet::findOrFail($book(new Bet()))->stake === 5);
assert(is_string($book(new Bet())));
assert($book((new Bet())->setKeyType('int')) === 7);
assert($book((new Bet())->setIncrementing(false)) === null);

try {
    $book((new Bet())->forceFill(['id' => 'bad']));
    throw new AssertionError('a bad ID was booked');
} catch (QueryException $error) {
    assert($error->getCode() === '23514');
}
